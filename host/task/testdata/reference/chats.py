"""The prompts that apply_chat_template makes, by SmolLM2's template and by package chat's own."""

import json
from pathlib import Path

import jinja2
import transformers as tf

TARGET = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATES = Path(__file__).parents[3] / "internal/text/chat/testdata"

PLACE = {"type": "string", "description": 'A town <or> a café\'s "name"', "default": None}
DAYS = {"type": "array", "items": {"type": "number", "minimum": 0.0, "maximum": 1e20}}
WEATHER = {"type": "object", "properties": {"place": PLACE, "days": DAYS}, "required": ["place"]}
TOOLS = [
    {
        "type": "function",
        "function": {"name": "weather", "description": "Forecasts.", "parameters": WEATHER},
    },
]


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def call(place):
    function = {"name": "weather", "arguments": {"place": place, "days": [1, 2.0]}}
    return {"id": "abcDEF123", "type": "function", "function": function}


QUESTION = said("user", "  Is 1 < 2 in Zürich? 👩‍🚀\n[yes] {{ no }} <|")
RESULT = said("tool", '{"sun": true}', tool_call_id="abcDEF123")
PLAIN = [
    [said("user", "")],
    [said("system", " Be brief.\u00a0"), QUESTION],
    [QUESTION, said("assistant", "<think>\nHm.\n</think>\nYes. "), said("user", "> \ufdd0\ufdd1")],
]
CALLING = [
    [said("system", "Be brief."), QUESTION],
    [QUESTION, said("assistant", "", tool_calls=[call("Zürich")]), RESULT],
    [QUESTION, said("assistant", "Wait.", tool_calls=[call("a"), call("b")]), RESULT, RESULT],
]


def prompts(folder, name, tokenizer):
    runs = [(messages, None, {}) for messages in PLAIN]
    runs.append((PLAIN[1], None, {"enable_thinking": False, "add_generation_prompt": False}))
    if "tools" in str(tokenizer.chat_template):
        runs += [(messages, TOOLS, {}) for messages in CALLING]
    found = []
    for messages, tools, variables in runs:
        options = {"add_generation_prompt": True, "return_dict": False, **variables}
        try:
            ids = tokenizer.apply_chat_template(messages, tools, **options)
        except (jinja2.TemplateError, TypeError):
            ids = None
        found.append({"Messages": messages, "Tools": tools, "Variables": variables, "IDs": ids})
    tokenizer.save_pretrained(folder / name)
    case = {"Folder": str(folder / name), "Prompts": found}
    (folder / f"{name}.chat.json").write_text(json.dumps(case))


def write(folder):
    tokenizer = tf.AutoTokenizer.from_pretrained(TARGET)
    prompts(folder, "chat-smollm2", tokenizer)
    sources = {path.stem: path.read_text() for path in TEMPLATES.glob("*.jinja")}
    sources["named"] = {"default": sources["gemma"], "tool_use": sources["hermes"]}
    for name, source in sources.items():
        tokenizer.chat_template = source
        prompts(folder, f"chat-{name}", tokenizer)
    for source, text in json.loads((TEMPLATES / "snippets.json").read_text()):
        got = tokenizer.apply_chat_template(PLAIN[0], chat_template=source, tokenize=False)
        if got != text:
            raise ValueError(f"snippets.json: transformers makes {got!r} of {source!r}")
