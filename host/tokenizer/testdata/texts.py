"""Seeded texts that are hard to tokenize."""

# ruff: noqa: RUF001 (look-alike characters are what is tested)

import random

PROSE = """A tenon fits a mortise, and the joint holds without glue or nails. It's the oldest way
that we've found to join two pieces of wood; they'll last 1,000 years if you DON'T let them get wet.
In 2024 the unaffable carpenter's apprentice measured 3.14159 cm (twice!) and cut once. I do not"""

OTHER_SCRIPTS = """Crème brûlée naïve façade Ångström İstanbul STRAẞE ΟΔΥΣΣΕΥΣ ǅungla tiếng Việt
cre\u0300me Z\u0351\u036b\u0343a\u0301\u0323lgo 榫卯是一种传统工艺。 日本語のテキスト、がぎぐー
か\u3099 ｶﾞｷﾞ 한국어 \u1112\u1161\u11ab 𠀀𫠠\uf900 العربية ﷺ עִבְרִית हिन्दी क़्षि ไทยน้ำ Русский ქართული
አማርኛ தமிழ் ொ ཀྵཱི 🙂 👩‍👩‍👧 ❤️ 🇯🇵 👍🏽 1️⃣ 🫠 $3.50 2^8 <tag/> `code` «quoted» — … ¿qué? €5 ½ x² ٣٤ Ⅻ
ＦＵＬＬ ﬁ ™ ㍿ ´ ▁ ▁▁x Ġ ## ##ing </w> <0x41> https://example.com/a_b?c=d snake_case ...... 'S 'll
!!!!! ------- 0000000 aaaaaaaaa"""

SPACES = [" "] * 12 + ["", "", "", "  ", "    ", "\n", "\n\n", "\r\n", " \n ", "\t"]
CONTROLS = (
    "\x00\x01\x07\x0b\x0c\x1b\x1c\x7f\x85\xa0\xad\u200b\u200d\u2003\u2028\u3000\ufeff\ufffd\ue000"
)
# Where characters are dense. The rest of Unicode is mostly ideographs, or free.
RANGES = [(0, 0x300), (0x300, 0x3400), (0xA000, 0xD800), (0xF900, 0x20000), (0x20000, 0x110000)]


def hard(count: int, specials: list[str]) -> list[str]:
    """Returns texts of words, stray characters and special tokens."""
    chance = random.Random(0)
    prose, other = PROSE.split(), OTHER_SCRIPTS.split()

    def word() -> str:
        draw = chance.random()
        if draw < 0.4:
            return chance.choice(prose)
        if draw < 0.7:
            return chance.choice(other)
        if draw < 0.8:
            return "".join(chance.choices(OTHER_SCRIPTS, k=chance.randint(1, 4)))
        if draw < 0.87:
            return chance.choice(CONTROLS)
        if draw < 0.93:
            return chr(chance.randrange(*chance.choice(RANGES)))
        special = chance.choice(specials)
        return chance.choice([special, special, special, special.swapcase(), special[:-1]])

    texts = ["", " ", "\x00", "a" * 100, "a" * 101, "é" * 100, "e" + "\u0301\u0323" * 40]
    texts.append("".join(prose) * 8)  # one word, with more letters than a small BPE has merges
    while len(texts) < count:
        words = [word() + chance.choice(SPACES) for _ in range(chance.randint(1, 10))]
        texts.append(chance.choice(["", "", "", " ", "\n"]) + "".join(words))
    return texts


def ordinary(count: int) -> list[str]:
    """Returns sentences of English words."""
    chance, words = random.Random(0), PROSE.split()
    return [" ".join(chance.choices(words, k=chance.randint(5, 60))) for _ in range(count)]
