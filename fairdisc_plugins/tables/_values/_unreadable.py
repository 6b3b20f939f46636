"""Amounts and times that are recognised but not read, so that none passes for an identifier."""

OTHER_DIGITS = "\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\uff10-\uff19"
_DASH, _TIMES_SIGN, _QUOTES = "\u2013", "\xd7", "'\""
_NUMBER = r"[-+]?\d+(?:[.,]\d+)*"
_DECIMAL = r"-?\d+(?:[.,]\d{3})*[.,]\d+"
_SYMBOL = "[$£¥฿\u20a0-\u20bf円元원%‰°]"
CURRENCIES = (
    "usd|eur|gbp|chf|jpy|cny|rmb|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|krw|sgd|hkd"
    "|rub|try|aed|ngn|idr|rs|rp|rm|kr"
)
_TIME_UNIT = "[smhdwy]|ms|(?:sec|min|hr|wk|mo|yr|second|minute|hour|day|week|month|year)s?"
_UNIT = f"{_TIME_UNIT}|[kgl]|[kmgt]i?b|[mck][mgl]|bn|mi|ft|in|oz|lbs?|st|m[2²]|kwh|mph|bpm|pts"
_DAY, _MONTH, _YEAR = r"(?:0[1-9]|[12]\d|3[01])", "(?:0[1-9]|1[0-2])", r"(?:19|20)\d\d"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_NTH = r"\d\d?(?:st|nd|rd|th|er|\.)?"

SHORT_DATE = rf"(?:{_DAY}[-.]{_MONTH}|{_MONTH}[-.]{_DAY})[-.]\d\d|\d\d[-.]{_MONTH}[-.]{_DAY}"

# Keys are whole numbers with letters too, so a whole number needs a sign that it is an amount.
_AMOUNTS = [
    # 45.3k, Rs. 12.50, (51.5, -0.12)
    rf"[^0-9]{{0,16}}{_DECIMAL}(?:[,; ] ?{_DECIMAL})?(?:[^0-9]{{1,20}}[23]?)?",
    # ~31250, INR31250, pay=31250, b'31250'
    rf"(?:[~≈<>≤≥]=?|[a-z]{{0,3}}{_SYMBOL}|(?:{CURRENCIES}|about|approx|ca|circa)\.?"
    rf"|[a-z ]+(?:=|: )|[b=]?[{_QUOTES}]) ?{_NUMBER}[^0-9]{{0,20}}",
    # 31250 SEK, 31250/yr, 412 days ago, 72mm
    rf"{_NUMBER}(?: ?(?:{_SYMBOL}|/[a-z-])[^0-9]{{0,12}}| ?(?:{CURRENCIES})| [a-z]{{3,7}})",
    rf"(?:{_NUMBER} |-?\d{{1,6}})(?:{_UNIT}|{CURRENCIES})(?:[/ ][a-z ]{{1,12}})?|\d+ [a-z]+ per .+",
    # 30000 - 35000, 120/80, 31_250, 3.1 x 10^4
    rf"{_SYMBOL}?{_NUMBER}k?(?: - | to | ?{_DASH} ?|-{_SYMBOL}|k-){_SYMBOL}?{_NUMBER}k?",
    rf"\d{{1,3}}(?:/\d{{1,3}}|(?:_\d{{3}})+)|{_DECIMAL} ?(?:d|[x*{_TIMES_SIGN}] ?10\^?)[-+]?\d+",
    f"[{OTHER_DIGITS}][{OTHER_DIGITS}.,\u066b\u066c\uff0c\uff0e]*",
]
_TIMES = [
    # 3 days 04:00:00, 37:15:00, 1h 23m, 5'11", PT1H23M
    r"(?:-?\d+(?: days?,? \+?|[.d] ?))?-?\d+:[0-5]\d(?::[0-5]\d)?(?:[.,]\d+)?",
    rf"(?:\d+(?:\.\d+)? ?(?:{_TIME_UNIT}|ft|in|st|lbs?|oz|[{_QUOTES}°]),? ?){{2,6}}[nsew]?",
    r"p(?:\d+[ymwd])*t(?:[0-9.]+[hms])+|p(?:\d+[ymwd])+",
    # 2024-W05-3, 2024Q1, 2024-01, 20240131T093000
    rf"{_YEAR}(?:[- ]?w\d\d?(?:-?\d)?|[- ]?q[1-4]|[-/m]{_MONTH}|[-/ ]{_MONTH_NAME}[-/ ]\d\d?)",
    rf"(?:{_MONTH}/|q[1-4][- ]|w(?:eek )?\d\d?,?[- ]){_YEAR}|{_YEAR}[年년].{{2,24}}",
    rf"{_YEAR}{_MONTH}{_DAY}[t _-](?:[01]\d|2[0-3]):?[0-5]\d:?[0-5]\d[0-9.+z]*",
    # 3rd of March 2024, 3. März 2024, and timestamps with words in them
    rf"(?:[^0-9 ]{{2,10}} )?(?:the )?(?:{_NTH} (?:of |de )?[^0-9 ]{{3,10}}"
    rf"|{_MONTH_NAME}(?:[- ]{_NTH})?),?[- ](?:de )?{_YEAR}(?:,? (?:at )?\d\d?:.{{2,30}})?",
    r"[0-9/.-]{8,10}(?:,? |t| at )\d\d?:\d\d[0-9:.+-]* ?(?:[a-z/_]|\[|\])*[0-9:+-]{0,6}",
    r"[a-z]{3} [a-z]{3} +\d+ (?:\d{4} )?[0-9:]{8} .{3,50}",
]
UNREADABLE = ["|".join(_AMOUNTS), "|".join(_TIMES)]
