"""How dementia research spells its diagnoses, scales and identifiers."""

import adbench

DEMENTIA = adbench.Vocabulary(
    stages=(
        adbench.Stage(
            "NC",
            "nc|cn|nl|hc|cu|nci|ctl|ctrl|(cognitively)?(normal|healthy|unimpaired)(cognition)?"
            "|(normal|healthy)?controls?",
            subtypes="smc",
            meaning="normal cognition",
        ),
        adbench.Stage(
            "MCI",
            "mci|mildcognitiveimpairment",
            subtypes="(e|l|a|na|early|late|amnestic|nonamnestic)mci",
            meaning="mild cognitive impairment",
        ),
        adbench.Stage(
            "AD",
            "dat|(probable)?(ad|alzheimers?(disease)?)(dementia)?",
            broader="dementia|demented",
            meaning="Alzheimer's disease",
        ),
    ),
    roles={
        "person": "rid|(pt|proj|nacc|oasis)id",
        # In a test's name, as in Smell_ID, ID stands for identification.
        "score": r"(smell|odou?r|sniffin|upsit|bsit|letter|word|face|finger|emotion)\w*id\w*",
        "visit": "viscode2?",
        "label": "researchgroup",
        "sex": "pt(sex|gender)",
        "education": "pteduc(at)?",
        "race": "ptraccat",
        "phase": "origprot",
    },
    scales={
        "(nacc)?(mmse?|moca|gds|faq)": (0, 30),
        "cdr": (0, 24),
        "adas": (0, 85),
        "(pt)?edu": (0, 36),
    },
    people=(r"\d{3}_S_\d{4,5}",),
)
