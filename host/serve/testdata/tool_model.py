"""Gives a cached chat model a template with tools. Arguments: its name, and the folder to make."""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

TEMPLATE = """\
<|im_start|>system
Call one of {{ tools | tojson }} as <tool_call>{"name": NAME, "arguments": {...}}</tool_call>.\
<|im_end|>
{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content or "" }}{% for call in m.tool_calls or [] %}\
<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}<|im_end|>
{% endfor %}<|im_start|>assistant
"""


def main(name: str, folder: Path) -> None:
    folder.mkdir()
    for file in Path(hf_hub_download(name, "config.json", local_files_only=True)).parent.iterdir():
        (folder / file.name).symlink_to(file)
    (folder / "chat_template.jinja").write_text(TEMPLATE)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
