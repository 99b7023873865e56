"""Greedy text from the hub's decoders, and the logits of seeded ones of every family."""

import json

import torch
import transformers as tf
from seeded import IDS, SIZES, save, tokenizer

import cases

TEXT = {**IDS, **SIZES, "max_position_embeddings": 256, "num_key_value_heads": 2}
SLIDING = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONG = {"short_factor": [1.0, 1.5, 2.0], "long_factor": [2.0, 5.0, 9.0]}


def rope(kind, **settings):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, **settings}}


SEEDED = {
    "llama": (tf.LlamaForCausalLM, {"attention_bias": True, "mlp_bias": True, "head_dim": 16}),
    "linear": (tf.LlamaForCausalLM, rope("linear", factor=3.0) | {"tie_word_embeddings": True}),
    "dynamic": (tf.LlamaForCausalLM, rope("dynamic", factor=2.0)),
    "llama3": (tf.LlamaForCausalLM, rope("llama3", original_max_position_embeddings=32, **LLAMA3)),
    "yarn": (tf.Qwen2ForCausalLM, rope("yarn", factor=4.0, original_max_position_embeddings=64)),
    "mistral": (tf.MistralForCausalLM, {"sliding_window": 40}),
    "qwen2": (tf.Qwen2ForCausalLM, SLIDING),
    "qwen3": (tf.Qwen3ForCausalLM, SLIDING | {"head_dim": 16}),
    "phi3": (tf.Phi3ForCausalLM, {"sliding_window": 20}),
    # The prompts end before, just before and after the switch to the long factors.
    "longrope": (
        tf.Phi3ForCausalLM,
        rope("longrope", partial_rotary_factor=0.75, **LONG)
        | {"original_max_position_embeddings": 36},
    ),
    "gemma3": (
        tf.Gemma3ForCausalLM,
        {
            "head_dim": 16,
            "query_pre_attn_scalar": 24,
            "sliding_window": 9,
            "final_logit_softcapping": 5.0,
            "layer_types": ["sliding_attention", "full_attention"],
            "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        },
    ),
    "gpt2": (tf.GPT2LMHeadModel, {"scale_attn_by_inverse_layer_idx": True, "n_inner": 40}),
}

T5 = {**IDS, "d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 2, "num_heads": 3}
T5 |= {"decoder_start_token_id": 1, "num_decoder_layers": 3, "relative_attention_max_distance": 40}
BART = {**IDS, "d_model": 32, "max_position_embeddings": 400, "forced_eos_token_id": None}
for side in ["encoder", "decoder"]:
    BART |= {f"{side}_layers": 2, f"{side}_attention_heads": 4, f"{side}_ffn_dim": 48}
WITH_ENCODERS = {
    "t5": (tf.T5ForConditionalGeneration, T5),
    "t5-gated": (tf.T5ForConditionalGeneration, T5 | {"feed_forward_proj": "gated-gelu"}),
    "bart": (tf.BartForConditionalGeneration, BART | {"scale_embedding": True}),
}


def load(target):
    encodes = tf.AutoConfig.from_pretrained(target).is_encoder_decoder
    auto = tf.AutoModelForSeq2SeqLM if encodes else tf.AutoModelForCausalLM
    return auto.from_pretrained(target, dtype=torch.float32), encodes


def logits(folder, name, path, count=6, lengths=(1, 33, 70), **case):
    """Each step is computed from the start, so no cache of transformers has a part in it."""
    model, encodes = load(path)
    random, steps = torch.Generator().manual_seed(0), []
    for length in lengths:
        prompt = torch.randint(4, model.config.vocab_size, (length,), generator=random).tolist()
        tokens, wanted = [model.config.decoder_start_token_id] if encodes else list(prompt), []
        for _ in range(count):
            inputs = {"input_ids": torch.tensor([prompt if encodes else tokens])}
            if encodes:
                inputs["decoder_input_ids"] = torch.tensor([tokens])
            scores = model(**inputs, use_cache=False).logits[0, -1].log_softmax(0)
            tokens.append(int(scores.argmax()))
            wanted.append(scores.tolist())
        steps.append({"Prompt": prompt, "LogProbs": wanted})
    case = {"Target": str(path), "Tolerance": 1e-4, "Runs": steps} | case
    (folder / f"{name}.logits.json").write_text(json.dumps(case))


def greedy(folder, name, target, prompts, **settings):
    (model, encodes), own = load(target), tf.AutoTokenizer.from_pretrained(target)
    texts = []
    for prompt in prompts:
        inputs = own(prompt, return_tensors="pt")
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=64, **settings)[0]
        answer = ids if encodes else ids[inputs.input_ids.shape[1] :]
        texts.append(own.decode(answer, skip_special_tokens=True))
    settings = {k.replace("_new", ""): v for k, v in settings.items()}
    settings |= {"temperature": 0, "max_tokens": 64}
    cases.write(folder, name, target, "", {"prompt": prompts}, {"text": texts}, settings)


def seeded(folder):
    for name, (model_class, config) in SEEDED.items():
        logits(folder, name, save(folder, name, model_class, tokenizer(), **TEXT | config))
    for name, (model_class, config) in WITH_ENCODERS.items():
        logits(folder, name, save(folder, name, model_class, tokenizer(), **config))

    verdicts = dict(enumerate(["contradiction", "neutral", "entailment"]))
    labels = {"id2label": verdicts, "label2id": {label: i for i, label in verdicts.items()}}
    path = save(folder, "bart-nli", tf.BartForSequenceClassification, tokenizer(), **BART | labels)
    cases.zero_shot(folder, "bart-nli", path)
    path = save(folder, "t5-embed", tf.T5EncoderModel, tokenizer(), **T5)
    cases.embed(folder, "t5-embed", path)
    path = save(folder, "qwen3-embed", tf.Qwen3Model, tokenizer(), **TEXT | {"head_dim": 8})
    cases.embed(folder, "qwen3-embed", path)


def hub(folder):
    story = ["Once upon a time, a joiner in Zürich", "def fibonacci(n):"]
    greedy(folder, "smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", story)
    greedy(folder, "gpt2-hub", "openai-community/gpt2", story[:1])
    task = ["Translate to German: The joiner cut a tenon, and it fitted the mortise."]
    greedy(folder, "flan-t5", "google/flan-t5-small", task, min_new_tokens=64)
    penalties = {"repetition_penalty": 1.3, "no_repeat_ngram_size": 2}
    greedy(folder, "gpt2-penalties", "openai-community/gpt2", story[:1], **penalties)


def write(folder):
    seeded(folder)
    hub(folder)
