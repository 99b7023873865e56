"""Saves small models with seeded weights, as transformers does."""

from functools import cache

import torch
import transformers as tf
from tokenizers import ByteLevelBPETokenizer, processors

from cases import TEXTS, TOO_LONG

VOCABULARY = 330
SPECIALS = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
IDS = {"vocab_size": VOCABULARY, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


@cache
def tokenizer():
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator(
        [*TEXTS, TOO_LONG], VOCABULARY, 1, False, special_tokens=list(SPECIALS.values())
    )
    bpe.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return tf.PreTrainedTokenizerFast(tokenizer_object=bpe, model_max_length=400, **SPECIALS)


def shaken(model):
    """Gives every weight a value that matters. Fresh biases are 0, which would hide their loss."""
    torch.manual_seed(0)
    for name, weight in model.state_dict().items():
        if weight.is_floating_point() and "running_var" not in name:
            fan_in = weight[0].numel() if weight.dim() > 1 else 32
            weight.add_(torch.randn_like(weight) / fan_in**0.5)
    return model.eval()


def save(folder, name, model_class, *companions, dtype=torch.float32, shard="1GB", **config):
    """Returns the checkpoint's folder. Companions are its tokenizer and its image processor."""
    torch.manual_seed(0)
    model = shaken(model_class(model_class.config_class(**config))).to(dtype)
    model.save_pretrained(folder / name, max_shard_size=shard)
    for companion in companions:
        companion.save_pretrained(folder / name)
    return folder / name
