"""Tokenizers of the kinds, and with the options, that no checkpoint in reference.py has."""

import copy
import json
from collections.abc import Iterator
from typing import Any

import texts
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

Json = dict[str, Any]

BYTES = [f"<0x{b:02X}>" for b in range(256)]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
EXPRESSIONS = [
    r" ?[^(\s|[.,!?…。、।۔،])]+",  # noqa: RUF001
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t)?",
    r"[一-龥\x{3040}-ゟ]+|[\p{P}\p{S}]+|\d{2}",
    r"\w+|[^\w\s]",
    r"^\s*|.$|(?<=a)",
]


def stage(kind: str, /, **keys: Any) -> Json:
    return {"type": kind, **keys}


def sequence(key: str, *stages: Json) -> Json:
    return {"type": "Sequence", key: list(stages)}


def split(regex: str, behavior: str = "Isolated", invert: bool = False) -> Json:
    return stage("Split", pattern={"Regex": regex}, behavior=behavior, invert=invert)


def replace(old: str, new: str, kind: str = "String") -> Json:
    return stage("Replace", pattern={kind: old}, content=new)


def byte_level(prefix: bool, regex: bool = True) -> Json:
    return stage("ByteLevel", add_prefix_space=prefix, trim_offsets=True, use_regex=regex)


def metaspace(scheme: str, splits: bool) -> Json:
    return stage("Metaspace", replacement="▁", prepend_scheme=scheme, split=splits)


def train(pre_tokenizer: Any, **options: Any) -> Json:
    """Returns a small BPE tokenizer, which lacks many characters."""
    affixes = {k: v for k, v in options.items() if k.endswith(("prefix", "suffix"))}
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", **affixes))
    tokenizer.pre_tokenizer = pre_tokenizer
    specials = ["<unk>", "<s>", "</s>"]
    trainer = trainers.BpeTrainer(
        vocab_size=900, special_tokens=specials, show_progress=False, **options
    )
    tokenizer.train_from_iterator([texts.PROSE, texts.OTHER_SCRIPTS[::2]], trainer)
    return dict(json.loads(tokenizer.to_str()))


def change(base: Json, model: Json | None = None, **stages: Any) -> Json:
    return {**base, **stages, "model": {**base["model"], **(model or {})}}


def with_pieces(base: Json, pieces: list[str]) -> Json:
    vocab = copy.copy(base["model"]["vocab"])
    for piece in pieces:
        vocab.setdefault(piece, len(vocab))
    return change(base, {"vocab": vocab})


def small_byte_level() -> Json:
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    base = train(pre_tokenizers.ByteLevel(add_prefix_space=False), initial_alphabet=alphabet)
    return change(base, decoder=byte_level(False))


def families() -> Iterator[tuple[str, Json]]:
    """Yields tokenizers built like those of well-known language models."""
    fallback = with_pieces(train(pre_tokenizers.Metaspace()), BYTES)
    strip = stage("Strip", content=" ", start=1, stop=0)
    decoder = sequence("decoders", replace("▁", " "), stage("ByteFallback"), stage("Fuse"), strip)
    normalizer = sequence("normalizers", stage("Prepend", prepend="▁"), replace(" ", "▁"))
    model = {"byte_fallback": True, "fuse_unk": True}
    llama = change(fallback, model, normalizer=normalizer, pre_tokenizer=None, decoder=decoder)
    yield "byte-fallback", llama

    words = sequence("pretokenizers", split(LLAMA_3), byte_level(False, regex=False))
    whole = with_pieces(small_byte_level(), ["2024", "Ġ$", "aaaaaaaaa", "202"])
    yield "ignore-merges", change(whole, {"ignore_merges": True}, pre_tokenizer=words)


def options() -> Iterator[tuple[str, Json]]:
    """Yields a tokenizer for each stage and each option."""
    base = small_byte_level()
    for i, normalizer in enumerate(normalizers()):
        yield f"normalizer-{i}-{normalizer['type']}", change(base, normalizer=normalizer)
    for i, words in enumerate(splitters()):
        both = sequence("pretokenizers", words, byte_level(False, regex=False))
        yield f"pre-tokenizer-{i}-{words['type']}", change(base, pre_tokenizer=both)
    for i, processor in enumerate(processors()):
        keys = {"pre_tokenizer": byte_level(i % 2 == 0), "post_processor": processor}
        yield f"processor-{i}-{processor['type']}", change(base, **keys, **added_tokens(base))
    lower = sequence("normalizers", stage("NFKC"), stage("Lowercase"))
    yield "added-tokens", change(base, normalizer=lower, **added_tokens(base))
    yield from model_options()


def normalizers() -> Iterator[Json]:
    for kind in ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]:
        yield stage(kind)
    for on in [True, False]:
        yield stage("Strip", strip_left=on, strip_right=not on)
        keys = {"clean_text": on, "handle_chinese_chars": not on, "strip_accents": on}
        yield stage("BertNormalizer", **keys, lowercase=not on)
    yield replace(r"\s{2,}", " ", "Regex")
    yield replace("e", "")
    yield sequence("normalizers", replace("it", "é…"), stage("NFKD"), stage("StripAccents"))


def splitters() -> Iterator[Json]:
    for kind in ["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"]:
        yield stage(kind)
    yield stage("CharDelimiterSplit", delimiter="e")
    yield stage("FixedLength", length=3)
    for on in [True, False]:
        yield stage("Digits", individual_digits=on)
        yield from (metaspace(scheme, on) for scheme in ["always", "first", "never"])
        yield from (split(r"\s|\d+", behavior, on) for behavior in BEHAVIORS)
    yield from (stage("Punctuation", behavior=behavior) for behavior in BEHAVIORS)
    yield from (split(expression) for expression in EXPRESSIONS)
    yield stage("Split", pattern={"String": ".."}, behavior="MergedWithNext", invert=False)


def processors() -> Iterator[Json]:
    ends = {"cls": ["<s>", 1], "sep": ["</s>", 2]}
    for prefix in [True, False]:
        yield byte_level(prefix)
        yield stage("RobertaProcessing", **ends, trim_offsets=True, add_prefix_space=prefix)
    yield stage("BertProcessing", **ends)
    a, b = ({"Sequence": {"id": name, "type_id": kind}} for name, kind in [("A", 1), ("B", 0)])
    two = {"SpecialToken": {"id": "two", "type_id": 2}}
    specials = {"two": {"id": "two", "ids": [2, 1], "tokens": ["</s>", "<s>"]}}
    template = stage(
        "TemplateProcessing", single=[a, two], pair=[b, two, a], special_tokens=specials
    )
    yield sequence("processors", byte_level(True), template)


def added_tokens(base: Json) -> Json:
    """Returns tokens with each combination of flags."""
    contents = "the|wood|Way|<a>|<a>b|in|é|ＦＵ|🙂|nails.|It|<B>|or|00|cut once|榫卯"  # noqa: RUF001
    flags = ["single_word", "lstrip", "rstrip", "normalized"]
    added = [
        {"id": 5000 + i, "content": content, "special": i % 3 == 0}
        | {flag: bool(i >> bit & 1) for bit, flag in enumerate(flags)}
        for i, content in enumerate(contents.split("|"))
    ]
    return {"added_tokens": base["added_tokens"] + added}


def model_options() -> Iterator[tuple[str, Json]]:
    words = pre_tokenizers.WhitespaceSplit()
    plain = train(words)
    for fuse in [True, False]:
        yield f"fuse-unk-{fuse}", change(plain, {"fuse_unk": fuse})
    yield "no-unk", change(plain, {"unk_token": None})
    some_bytes = with_pieces(plain, BYTES[:0xE4])
    yield "some-bytes", change(some_bytes, {"byte_fallback": True}, decoder=stage("ByteFallback"))
    suffixed = train(words, end_of_word_suffix="</w>")
    yield "suffix", change(suffixed, decoder=stage("BPEDecoder", suffix="</w>"))
    prefixed = train(words, continuing_subword_prefix="##")
    yield "prefix", change(prefixed, decoder=stage("WordPiece", prefix="##", cleanup=False))

    vocab = plain["model"]["vocab"]
    ctc = stage("CTC", pad_token="<unk>", word_delimiter_token="a", cleanup=True)
    word_level = stage("WordLevel", vocab=vocab, unk_token="<unk>")
    yield "word-level", {**plain, "model": word_level, "decoder": ctc}
    scored = [[piece, -1 - i % 7 / 3] for i, piece in enumerate([*vocab, *BYTES[:0xE4]])]
    unigram = stage("Unigram", vocab=scored, unk_id=0, byte_fallback=True)
    after_fuse = sequence("decoders", stage("ByteFallback"), stage("Fuse"), replace("ea", "-"))
    yield "unigram-bytes", {**plain, "model": unigram, "decoder": after_fuse}
