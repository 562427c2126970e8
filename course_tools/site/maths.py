"""LaTeX as MathML, at build time: browsers draw that themselves, with no script and no download.

latex2mathml does the conversion. The rest of this file mends its output for MathML Core, the part that Chrome draws,
where spacing, accents and letter styles have to be spelled out.
"""

import html
import re
import unicodedata
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from latex2mathml.symbols_parser import convert_symbol

_OPENING, _CLOSING, _BARS = set("([{⌊⌈⟨"), set(")]}⌋⌉⟩"), set("|‖")
_ACCENTS = {"^": "ˆ", "~": "˜", "¯": "¯", "˙": "˙", "¨": "¨"}
_OPERATORS = {"~": "∼", "±": "±"}  # which the converter takes for variables
_STYLES = {"script": "SCRIPT", "double-struck": "DOUBLE-STRUCK", "bold": "BOLD", "bold-italic": "BOLD ITALIC"}
_SCRIPTED = {"msub", "msup", "msubsup", "munder", "munderover"}
_THIN = "0.167em"


def mathml(latex: str, block: bool) -> str:
    """The `<math>` element. Raises ValueError for LaTeX that the converter does not know."""
    known = re.sub(r"\\arg(?![a-zA-Z])", r"\\operatorname{arg}", latex).replace("{aligned}", "{align*}")
    try:
        root = convert_to_element(known, display="block" if block else "inline")
    except Exception as error:  # its errors share no base class
        raise ValueError(f"cannot read the formula {latex} ({type(error).__name__})") from error
    for element in root.iter():
        _mend_symbol(element)
        if re.match(r"\\[a-zA-Z]", element.text or ""):
            raise ValueError(f"the formula {latex} has the unknown command {element.text}")
    for element in root.iter():
        if element.tag == "mover" and element[1].text in _ACCENTS:
            element.set("accent", "true")
            element[1].text, element[1].attrib = _ACCENTS[element[1].text], {"stretchy": "false"}
        elif element.tag == "msup" and element[1].text == "′":  # the glyph is raised already
            element.tag = "mrow"
        elif element.tag in ("mrow", "mtd", "mstyle"):
            _mend_spacing([part[0] if part.tag in _SCRIPTED else part for part in element])
    root.set("alttext", latex)
    return tostring(root, encoding="unicode")


def _mend_symbol(element: Element) -> None:
    text = html.unescape(element.text or "")
    if text.startswith("\\") and (code := convert_symbol(text)):  # left as a command after \big
        text = chr(int(code, 16))
    if element.tag == "mi" and text in _OPERATORS:
        element.tag, text = "mo", _OPERATORS[text]
    if element.tag == "mtext":
        text = re.sub(r"\\([_%&#$])", r"\1", text)
    if "minsize" in element.attrib:  # \big: a larger glyph, lowered so that its middle stays on the line's
        scale = float(element.attrib["minsize"].removesuffix("em"))
        style = f"font-size: {scale}em; position: relative; top: {0.25 - 0.25 / scale:.2f}em"
        element.attrib = {"stretchy": "false", "style": style}
    elif text in _BARS and element.get("fence") != "true":
        element.set("stretchy", "false")
    if element.tag == "mi" and len(text) == 1 and "Α" <= text <= "Ω":
        element.set("mathvariant", "normal")
    if variant := _STYLES.get(element.get("mathvariant", "")):
        text = "".join(_styled(letter, variant) for letter in text)
    element.text = text


def _styled(letter: str, style: str) -> str:
    """Unicode's own character for the letter in that style; a few have older names."""
    name = re.sub(r"LATIN |GREEK |LETTER ", "", unicodedata.name(letter, ""))
    for candidate in (f"MATHEMATICAL {style} {name}", f"{style} {name}"):
        try:
            return unicodedata.lookup(candidate)
        except KeyError:
            continue
    return letter


def _mend_spacing(row: list[Element]) -> None:
    """TeX's spacing: none round brackets or a sign, and a thin space between a function's name and an operand."""
    after_operand = False
    for element, following in zip(row, [*row[1:], Element("end")], strict=False):
        text = element.text or ""
        if element.tag in ("mi", "mo") and len(text) > 1 and text.isalpha() and text != "mod":
            tight = following.tag == "end" or following.text in _OPENING
            element.tag = "mo"
            element.attrib |= {"lspace": _THIN if after_operand else "0", "rspace": "0" if tight else _THIN}
        elif element.tag == "mo" and (text in _OPENING | _CLOSING | _BARS | {"/"} or not after_operand):
            is_relation = text in ("=", "≈", "≤", "≥", "<", ">", "∑", "∏")
            element.attrib |= {} if is_relation else {"lspace": "0", "rspace": "0"}
        if element.tag != "mspace":
            after_operand = element.tag != "mo" or text in _CLOSING | _BARS | {"…", "∞"}
