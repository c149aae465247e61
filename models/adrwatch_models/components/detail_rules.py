"""The patterns that state each case detail. They match lower-case ASCII with masks."""

from typing import NamedTuple

from adrwatch_models.verdict import DetailName

#: Each character of a drug name or a reaction is replaced with its mask.
SUSPECT_MASK = "S"
CONCOMITANT_MASK = "C"
REACTION_MASK = "R"
#: The one trigger that is not a word. It matches before a digit.
DECIMAL_POINT = "."


class Rule(NamedTuple):
    """A trigger word and the patterns around it. The detail's span is `before` to `after`."""

    name: DetailName
    #: Whole words, separated by spaces.
    triggers: str
    #: Must end at the trigger.
    before: str = ""
    #: Must start at the end of the trigger.
    after: str = ""
    #: Rejects the match if it ends at the start of the span.
    veto: str = ""
    #: Rejects the match if it occurs in the opening of the post.
    post_veto: str = ""
    #: None to format the groups `number` (or `integer` and `fraction`; default 1) and `unit`
    #: (default: the trigger).
    value: str | None = None


_COUNTING_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
NUMBER_WORDS = {"a": 1, "an": 1, "first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5} | {
    word: number for number, word in enumerate(_COUNTING_WORDS.split("|"), 1)
}
_DOSE_UNITS = {
    "mg": "mg mgs milligram milligrams",
    "mcg": "mcg mcgs ug microgram micrograms",
    "ml": "ml mls",
    "units": "units iu",
}
_TIME_UNITS = {
    "minute": "minute minutes min mins",
    "hour": "hour hours hr hrs",
    "day": "day days",
    "week": "week weeks wk wks",
    "month": "month months",
    "year": "year years yr yrs",
}
UNITS = {
    word: unit for unit, words in (_DOSE_UNITS | _TIME_UNITS).items() for word in words.split()
}

_DOSE_WORDS = " ".join(_DOSE_UNITS.values())
_TIME_WORDS = " ".join(_TIME_UNITS.values())
_TIME_UNIT = rf"(?:{_TIME_WORDS.replace(' ', '|')})\b"
_AMOUNT = r"(?P<number>\d{1,3},\d{3}|\d{1,5}(?:[.,]\d{1,3})?|\.\d{1,3}) ?"
_COUNT = (
    rf"(?<!half )(?P<number>\d{{1,3}}(?:\.\d)?|{_COUNTING_WORDS}|an?)(?:(?:-| to )\d{{1,2}})? ?"
)
_DURATION = rf"{_COUNT}(?P<unit>{_TIME_UNIT})"
_ABOUT = r"(?:(?:about|around|only|just|approx\w*|like|maybe|almost|the first) )?"
_AGE = r"(?P<number>\d{1,3})"
_NOT_MEASURE = (
    rf"(?![\d%/'\"+]|[.,:-]\d| ?(?:{_TIME_UNIT}|lb|pound|kg|kilo|mg|ft|feet|foot|st\b|stone|nd|rd"
    r"|th\b|percent|dose|shot|pill|unit|down|inj|out\b))"
)
_UNITLESS_DOSE = "|".join(
    rf"(?<={dose})" for dose in (r"[ (0]\.25", r"[ (027]\.5", r"[ 0]\.50", r"1\.[07]", r"2\.[04]")
)
_CLAUSE = r"[^.!?\n]*"
_SYMPTOM = (
    r"(?:R|side.?effects?|symptoms?|nause|vomit|puk|thr[eo]w|sick|headache|migraine|fever|chill|ache"
    r"|tired|fatigue|exhaust|sleepy|dizz|rash|itch|hives|sore|pain|cramp|diarr|sweat|felt|feel"
    r"|notic|develop|experienc|spotting|bleed|swell|anxi|suicid|depress|flu\b|reaction|hallucin"
    r"|(?:started|began) (?:to|having|getting))"
)
_PRODUCT = (
    r"(?:S+|it\b|them\b|this\b|that (?:stuff|drug|med)|(?:the|my|this|these|his|her) "
    r"(?:S+|med|drug|pill|shot|injection|tablet|treatment|patch|stuff))"
)
#: A negated, intended, hypothetical or generic statement.
_UNREAL = (
    r"(?:not|never|\w+n't|cant|dont|didnt|wont|if|should|would|could|might|may|will|can|\w+'ll"
    r"|until|till|unless|you|anyone|want\w*|wanna|need\w*|going to|gonna|about to|plan\w*"
    r"|think\w*|consider\w*|try\w*|hop\w+|how|does|do|did|when will|before|afraid|scared|ready)"
    r" (?:[\w']+ ){0,3}"
)
#: Words after a duration that make it the time to recovery, or a time without a reaction.
_NO_RECOVERY = (
    r"(?![^.!?\n]{0,45}\b(?:still|fine|better|gone|no|not|zero|barely|away|stopped|subsided)\b)"
)
#: Experiences whose end is not a recovery from a reaction.
_NOT_REACTION = r"(?:noise|cravings?|appetite|hunger|libido|drive|periods?|joy|skin|acne|session) "
_NO_QUESTION = r"(?![^.!,\n]{0,30}\?)"
_FEMALE_RELATIVES = "wife daughter mom mum mother sister sis girlfriend grandma grandmother aunt"
_MALE_RELATIVES = "husband hubby son dad father brother boyfriend grandpa grandfather uncle stepdad"
_RELATIVE = rf"(?:{f'{_FEMALE_RELATIVES} {_MALE_RELATIVES}'.replace(' ', '|')})"
_OWNER = r"(?:my|our) (?:\d{1,3}[ -]?(?:y\w*[ -]?old|y/?o) )?"
#: A relative is the patient if the subject of an exposure.
_AS_PATIENT = (
    r"(?= (?:is on|was on|takes|is taking|was taking|has been|took(?! me)|was put|was prescribed"
    r"|started|quit|stop+ed|had an? (?:\w+ )?reaction|developed|died|passed"
    r"|(?:got|had|has) (?:his|her|S))| (?:after|on|from) S|,? \(?\d\d?\b)"
)
#: The author is a patient, so another person in the post is not assumed to be the patient.
_AUTHOR_EXPOSURE = (
    r"\b(?:(?:made|makes?|making|gave|gives|giving|put|had|has|knock\w+|help\w+|for) me\b"
    r"|(?:i|we)(?:'?ve|'?m| am| was| have| had| just| also| both| been)* "
    r"(?:on|tak\w+|took|got|had|felt|started|tried|used|received|R)\b"
    r"|my (?:S|R|1st|2nd|first|second|dos|arm|doc|dr|body|shot|med))"
)
#: The context of an age and sex tag, such as "32F".
_TAG_END = r"(?=[,)\]/.;\n]| (?:i\b|and|here|today|just|started|on\b|with|sw|cw|\d|S)|\s*\Z)"
_NOT_TAG = r"(?:reach\w*|over|about|for|of|than|walk\w*|after|every) "


def _build_age_rules(trigger: str, before: str, after: str = "") -> list[Rule]:
    """Return the rules for the author's age, and for a relative's if the author is no patient."""
    after += r"(?! (?:S|C|dog|cat|study|drug|parents)|[^.,]{0,30}(?:zero|no) (?:issue|side|prob))"
    simile = r"(?:like|into|than|have) an? |(?:with|chas\w+|after) (?:a|my) "
    return [
        Rule("age_years", trigger, before, after, veto=rf"{simile}|(?:my|our) "),
        Rule("age_years", trigger, before, after, veto=simile, post_veto=_AUTHOR_EXPOSURE),
    ]


def _build_sex_rules(
    value: str, nouns: str, letter: str, relatives: str, subject: str, pronoun: str
) -> list[Rule]:
    return [
        Rule(
            "sex",
            nouns,
            before=r"(?:i'?m|i am|as) an? (?:(?!and )[\w/'-]+,? ){0,4}"
            r"|\d\d(?:[ -]?(?:y\w*[ -]old|y[/.]?o\.?|yrs?))?[ ,/]+",
            after=r"(?! of an? )",
            veto=r"(?:my|like an?) ",
            value=value,
        ),
        Rule("sex", letter, before=r"[1-8]\d[ /]?", after=_TAG_END, veto=_NOT_TAG, value=value),
        Rule("sex", letter, after=rf"/?[1-7]\d{_TAG_END}", veto=r"\w'", value=value),
        Rule("sex", relatives, before=_OWNER, after=_AS_PATIENT, veto="and ", value=value),
        Rule(
            "sex",
            relatives,
            before=rf"(?:made|gave|gives?|makes?|put|stops?|caused|killed) {_OWNER}",
            value=value,
        ),
        Rule("sex", pronoun, before=r"(?:made|makes|gave|gives|caused|causing) ", value=value),
        Rule(
            "sex",
            relatives,
            before=_OWNER,
            after=r"(?!'s| (?:says|said|told|thinks|noticed|wants|and|asked|gave me))",
            veto=r"(?:of|had|than|to|with|and|for|from|wanted|told) ",
            post_veto=_AUTHOR_EXPOSURE,
            value=value,
        ),
        Rule(
            "sex",
            subject,
            after=r"(?:'s| is| was| has| had| been| became| got| felt)+ (?:R|on S|taking|given)"
            r"| (?:R|reacted|takes|took)\b",
            post_veto=_AUTHOR_EXPOSURE,
            value=value,
        ),
    ]


#: For each detail, the first rule that matches has priority, then the first position.
RULES = [
    *_build_age_rules("old", before=rf"{_AGE}[ -]?(?:years?|yrs?\.?|y)[ -]?"),
    *_build_age_rules("yo", before=rf"{_AGE} ?"),
    *_build_age_rules("y", before=rf"{_AGE} ?", after=r"[/.]o\b"),
    Rule("age_years", "f m", before=r"(?P<number>[1-8]\d)[ /]?", after=_TAG_END, veto=_NOT_TAG),
    Rule("age_years", "f m", after=rf"/?(?P<number>[1-7]\d){_TAG_END}", veto=r"\w'"),
    Rule("age_years", "female male", before=r"(?P<number>\d\d)[ ,/]+"),
    Rule("age_years", "age aged", after=rf"(?: of|:)? {_AGE}{_NOT_MEASURE}"),
    Rule("age_years", "years yrs", before=rf"{_AGE} ?", after=" of age"),
    Rule(
        "age_years",
        "m am is was",
        before=r"i'|(?:i|he|she|who) ",
        after=rf" (?:only |now |a )?(?P<number>[1-9]\d){_NOT_MEASURE}",
        veto="since ",
    ),
    Rule("age_years", "im", after=rf" (?P<number>[1-9]\d){_NOT_MEASURE}"),
    *_build_sex_rules(
        "female", "female woman girl lady mother mom mum", "f", _FEMALE_RELATIVES, "she", "her"
    ),
    *_build_sex_rules("male", "male man guy boy dude father", "m", _MALE_RELATIVES, "he", "him"),
    Rule(
        "dose", _DOSE_WORDS, before=rf"(?:increased|upped|up) to {_AMOUNT}", veto=rf"{_UNREAL}|go "
    ),
    Rule("dose", _DOSE_WORDS, before=_AMOUNT, after=r"(?= (?:of )?S)", veto=r"\d/|pills? of |or "),
    Rule(
        "dose",
        _DOSE_WORDS,
        before=_AMOUNT,
        after=r"(?!/d?l|\.? (?:(?:a|per) day )?(?:of )?(?:C|to \.?\d))",
        veto=r"(?:pills? of |C+\W+(?:\w+ )?|from (?:\d+ \w+ \()?|cap is |\d/)",
    ),
    # Doses of GLP-1 agonists are commonly written without their unit.
    Rule(
        "dose",
        DECIMAL_POINT,
        before=r"(?:(?:on|to|at|of|the|my|took) |S+ \(?)(?P<integer>\d*)",
        after=rf"(?P<fraction>\d\d?)(?:{_UNITLESS_DOSE}){_NOT_MEASURE}(?! ?(?:m[cl]|to \.?\d))",
        veto=r"(?:a1c|down|lost|average|loss)\b[^.]*",
    ),
    Rule(
        "onset",
        _TIME_WORDS,
        before=_COUNT,
        after=r" (?:after|post) (?!stop|quit|discont|eat|com|go|i (?:stop|quit|ate))"
        rf"(?!\w+ly discont|(?:his |her |my )?last|i started hav){_NO_RECOVERY}"
        r"(?=(?:[\w']+ ){0,3}(?:S|tak|took|start|inject|shot|dose|jab|vacc|got|had|it\b|insert))",
        veto=r"(?:for|sleep within|lasted|until|next|off|schedule|mins to) (?:\w+ )?",
    ),
    Rule(
        "onset",
        _TIME_WORDS,
        before=_COUNT,
        after=rf" (?:later(?! that)|after(?=[,.]| i )|in(?=[,.]| i | and))"
        rf"(?=[^.!?\n]{{0,40}}{_SYMPTOM}){_NO_RECOVERY}",
    ),
    Rule(
        "onset",
        "later after in",
        before=rf"(?={_SYMPTOM})(?:(?!for )\w+ ){{1,4}}{_DURATION} ",
        after=r"(?<!in)(?! (?:stop|quit|eat))|(?=[,.])",
    ),
    Rule(
        "onset",
        "after within",
        after=rf" {_ABOUT}{_DURATION}(?! (?:of (?!S|tak|start|us|be)|off))"
        rf"(?=[^.!?\n]{{0,30}}{_SYMPTOM}){_NO_RECOVERY}",
        veto=r"(?:away|gone|stop\w*|quit|resolved|subsided|better|off|fine|hoping) (?:\w+ ){0,2}",
    ),
    Rule(
        "onset",
        "after within",
        before=rf"(?={_SYMPTOM})"
        r"(?:(?!disappear|away|stop|subsid|resolv|gone|better|but)\w+,? ){1,3}",
        after=rf" {_ABOUT}{_DURATION}",
        veto=r"(?:no|any|stop\w*) ",
    ),
    Rule(
        "onset",
        "day",
        before=r"(?:the|first|R+) ",
        after=r" after(?= (?:my|the|getting|taking|each|second|first|i (?:t|g|inj)|inj|S))",
        veto=r"(?:fine|better|gone|normal) ",
    ),
    Rule(
        "onset",
        "day",
        before=rf"(?={_SYMPTOM})(?:\w+ ){{1,2}}the (?:next|following) ",
    ),
    Rule(
        "onset",
        "day",
        before=rf"(?={_SYMPTOM})(?:\w+ ){{1,2}}the ",
        after=r" after(?! that)",
    ),
    Rule(
        "action",
        "stopped stoped quit discontinued dropped ditched",
        after=rf" (?:taking|using|{_PRODUCT}|cold turkey)(?! (?:C|down|to|the placebo))",
        veto=rf"{_UNREAL}|way to ",
        value="withdrawn",
    ),
    Rule(
        "action",
        "stopped quit discontinued",
        before=r"(?:i|i've|ive|we|he|she|have|and|so|just) (?:(?:finally|had|have|then|now) )?",
        after=r"(?=[.,!]| (?:and|but|a|it|that|on|in|last|about|yesterday|today|cause|bc|per|for)\b"
        r"| (?:\w+ )?\d)",
        veto=rf"{_UNREAL}|(?:period|bleeding|it)s? ",
        value="withdrawn",
    ),
    Rule(
        "action",
        "stop quit discontinue drop switch",
        before=r"(?:had|forced|decided|made me) (?:to )?",
        after=rf"(?: taking| using| {_PRODUCT}|(?! (?:\w+ing|C|my|the|down|back)))",
        veto=r"(?:not|never|\w+n't|if|anyone) (?:\w+ )?",
        value="withdrawn",
    ),
    Rule(
        "action",
        "stopping quitting discontinuing",
        before=r"(?:after|since) ",
        after=r"(?! C)" + _NO_QUESTION,
        value="withdrawn",
    ),
    Rule(
        "action",
        "off",
        before=r"(?:came|went|got|taken|weaned|tapered|been|i'm|im|am|turkey|stay\w+|was get"
        r"|(?:took|weaned|pulled|taken|got|taking) (?:me|him|her|myself)"
        r"|(?:had|decided|decision) to (?:come|go|get|wean)|(?:after|since) \w+ing)"
        r" (?:finally |completely )?",
        after=rf"(?: (?:of )?{_PRODUCT}|(?=[.,]| and (?!on)))",
        veto=r"(?:not|never|\w+n't|if|anyone|you|to) (?:\w+ )?",
        value="withdrawn",
    ),
    Rule(
        "action",
        "switched changed",
        after=r" (?:(?:me|him|her) )?(?:from S|(?:over |back )?to (?:C|something|another|a diff))",
        veto=_UNREAL,
        value="withdrawn",
    ),
    Rule(
        "action",
        "removed taken",
        before=r"(?:got|had) (?:it|mine|(?:my|the) (?:S+|iud|implant)) ",
        after=r"(?<=removed)| out",
        value="withdrawn",
    ),
    Rule("action", "removed", after=r" from S+", value="withdrawn"),
    Rule("action", "longer", before=r"no ", after=rf" (?:on|tak\w+) {_PRODUCT}", value="withdrawn"),
    Rule(
        "action",
        "never",
        after=rf" (?:took|taken|touched|used) {_PRODUCT} again",
        value="withdrawn",
    ),
    Rule(
        "action",
        "stopped quit",
        after=r" (?:after|because|due to|as advised|immediately)\b",
        veto=rf"{_UNREAL}|(?:periods?|bleeding|it|effects|they|that|which) (?:\w+ )?",
        value="withdrawn",
    ),
    Rule(
        "action",
        "lowered reduced decreased halved cut dropped",
        after=r" (?:(?:my|the|his|her) (?:S+ )?dos\w+|(?:it |me )?(?:back |down )?to [\d.]+ ?mg)",
        veto=_UNREAL,
        value="dose_reduced",
    ),
    Rule("action", "reduction", before=r"(?:S+|dose|dosage|\d\d%) ", value="dose_reduced"),
    Rule(
        "action",
        "went gone moved dropped",
        after=r" (?:back )?down (?:to (?:[\d.]+ ?mg|\d?\.\d|the low)|(?:a|in|my) dos\w+)",
        veto=_UNREAL,
        value="dose_reduced",
    ),
    Rule(
        "action",
        "tapering weaning weening",
        before=r"(?:i'm|im|am|been|started|currently|now|as|slowly) ",
        after=r"(?! (?:off |of )*C)",
        value="dose_reduced",
    ),
    Rule(
        "action",
        "wean taper",
        before=r"trying to ",
        after=rf" off (?:of )?{_PRODUCT}",
        value="dose_reduced",
    ),
    # An increase is an action only as a response to the reaction; it usually precedes it.
    Rule(
        "action",
        "increased upped raised doubled",
        before=r"so (?:i|we|they|he|she|my \w+) ",
        after=r" (?:my|the|his|her) (?:S+ )?dos\w+",
        value="dose_increased",
    ),
    Rule(
        "action",
        "still kept continued continue continuing",
        after=rf" (?:taking|to take|using) {_PRODUCT}{_NO_QUESTION}",
        veto=_UNREAL,
        value="unchanged",
    ),
    Rule(
        "action",
        "sticking stuck staying stayed",
        after=r" (?:with|on) (?:it\b|S+)",
        veto=rf"{_UNREAL}|worth ",
        value="unchanged",
    ),
    Rule(
        "outcome",
        "died passed",
        before=rf"(?:my|our) (?:{_RELATIVE}|friend|child|baby|cousin) ",
        after=r"(?: away)?(?= (?:from|of|after|because|due|\w+ \w+ after))",
        value="fatal",
    ),
    Rule(
        "outcome",
        "killed",
        before=r"S+ ",
        after=rf" my (?:{_RELATIVE}|friend|child|baby|cousin)\b(?!')",
        value="fatal",
    ),
    Rule(
        "outcome",
        "died",
        before=r"(?:R+ and|(?:he|she) (?:then|later)) ",
        veto=r"(?:almost|nearly|if) (?:\w+ ){0,3}",
        value="fatal",
    ),
    Rule(
        "outcome",
        "life",
        before=r"(?:he|she) (?:ended|took) (?:his|her) (?:own )?",
        value="fatal",
    ),
    Rule(
        "outcome",
        "still",
        after=r" (?:(?:have|having|has|get|getting|experienc\w+|suffer\w*(?: from)?|dealing with)"
        rf" (?:\w+ ){{0,2}}(?={_SYMPTOM}|cough|it\b|them)\w+|(?:very |so |really |feel\w* |\w+ly )*"
        r"(?:R|sore|sick|nause|dizzy|tired|drowsy|paranoid|bleeding|gaining|swollen|numb|itch"
        r"|thinning|suffering|recovering|there\b|ha\w+n'?t (?:recovered|lost|gone))\w*)",
        veto=r"(?:if|anyone|you|will|would) (?:\w+ )?",
        value="not_recovered",
    ),
    Rule(
        "outcome",
        "away recovered subsided resolved",
        before=r"(?:won'?t|has ?n[o']?t|have ?n[o']?t|never|not) (?:(?:go\w*|went|fully) )?",
        value="not_recovered",
    ),
    Rule(
        "outcome",
        "away",
        before=r"(?:went|gone) ",
        after=rf"(?! but){_NO_QUESTION}",
        veto=rf"{_UNREAL}|pretty much |{_NOT_REACTION}(?:\w+ )?",
        value="recovered",
    ),
    Rule(
        "outcome",
        "subsided resolved disappeared recovered cleared",
        after=rf"(?: up)?{_NO_QUESTION}",
        veto=rf"{_UNREAL}|(?:mostly |almost |all but |{_NOT_REACTION})(?:\w+ )?",
        value="recovered",
    ),
    Rule(
        "outcome",
        "gone",
        before=r"(?:was|were|all|symptoms|effects|R+(?: is| are)?) (?:completely |now )?",
        after=r"(?= (?:by|the next|in|after|within|now|and)\b|[.!,])",
        veto=rf"{_UNREAL}|{_NOT_REACTION}",
        value="recovered",
    ),
    Rule(
        "outcome",
        "lasted",
        after=rf" (?:for )?{_ABOUT}(?:abt |less than )?(?:\d|an? \w|{_COUNTING_WORDS}|till|until)",
        veto=rf"(?:(?:has|have|i|\w+'s) |{_NOT_REACTION})(?:\w+ )?",
        value="recovered",
    ),
    Rule(
        "outcome",
        "day days hours",
        before=_COUNT,
        after=rf" of (?:\w+ )?{_SYMPTOM}\w*",
        veto=r"(?:after|on|been|have|for|now|last|past|cause\w*) (?:\w+ )?",
        value="recovered",
    ),
    Rule("outcome", "broke", before=r"fever ", value="recovered"),
    Rule("outcome", "normal", before=r"back to ", veto=_UNREAL, value="recovered"),
    Rule("outcome", "better", before=r"(?:100%|all) ", veto=_UNREAL, value="recovered"),
    Rule(
        "outcome",
        "passed",
        before=r"(?:it|but|finally|R+) ",
        after=r"(?=[.,!]| after| quick)",
        value="recovered",
    ),
    Rule(
        "outcome",
        "fine",
        before=r"(?:then|now|after that|today|next day),? (?:i |i'm |im |was |am |feel\w* |felt )*",
        value="recovered",
    ),
    Rule(
        "outcome",
        "fine",
        after=r" (?:now|today|(?:the )?next (?:day|morning)|by |(?:the day )?after that"
        r"|since|again)",
        veto=rf"{_UNREAL}|(?:pretty much|mostly|almost) ",
        value="recovered",
    ),
    Rule(
        "outcome",
        "for",
        before=rf"(?!feel)(?={_SYMPTOM}|hurt|crap)(?:\w+ ){{1,2}}",
        after=rf" {_ABOUT}(?:a couple(?: of)? |a few |several |the next \w+ "
        rf"|{_COUNT}(?:whole |solid )?)(?:day|hour|hr|week)s?\b(?! now| straight)",
        veto=r"(?:been|have|has|\w+'ve|ive|having|you|will|\w+'ll|if|said|their|get|gets|i'm)\b"
        + _CLAUSE,
        value="recovered",
    ),
    Rule(
        "outcome",
        "better",
        before=r"(?:feel|feeling|feels|getting) (?:(?:so|much|a lot|a bit|a little|way) )*",
        after=r"(?= (?:now|today|after (?!the)|since|every day|each day))",
        veto=rf"{_UNREAL}|were ",
        value="recovering",
    ),
    Rule(
        "outcome",
        "better",
        before=r"(?:slowly|gradually|starting to|finally) (?:feel|get)\w* ",
        value="recovering",
    ),
    Rule(
        "outcome",
        "improving subsiding easing",
        before=r"(?:is|are|slowly|gradually) ",
        value="recovering",
    ),
]
