"""The topics of the TRIPOD+AI checklist: what the run documents, and what authors must add."""

from adbench.contracts.blocks import Cell, Table
from adbench.report import methods_text, terms, wording
from adbench.report.wording import LEVEL, counted, listed
from adbench.scores.results import Results

CAPTION = "TRIPOD+AI: what this run documents, and what you must add"
NOTE = (
    "The numbers are those of the TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378). "
    "The words are ours, so fill in the journal's copy of the original."
)

# Number, topic, and what no run can know.
TOPICS = (
    ("1–2", "Title and abstract", "Name the population and outcome, and say what was compared."),
    ("3–4", "Background and aims", "Say who would use such a model, for whom, and to what end."),
    ("5", "Source of the data", "Give the study's design and dates, and why it suits the aim."),
    ("6", "Participants", "Give the setting, who was eligible, and any treatment."),
    ("7", "Data preparation", "Describe any cleaning done before adbench read the data."),
    ("8", "Outcome", "Say who made the diagnosis, how, and whether they saw the predictors."),
    ("9", "Predictors", "Say how and when each was measured, and whether blind to the outcome."),
    ("10", "Sample size", "Say why this many people are enough for your question."),
    ("11", "Missing data", "Say why values are missing."),
    ("12", "Analysis", "Disclose any other runs or settings that you tried on these people."),
    ("13", "Class imbalance", "Compare the classes' shares with those where it would be used."),
    ("14", "Fairness", "Say which groups matter, and what you did about gaps between them."),
    ("15", "Model output", "Justify the threshold that clinical use would need."),
    ("16", "Training against test data", "Describe any differences in setting or measurement."),
    ("17", "Ethics", "Name the approving committee, and describe consent."),
    ("18", "Open science", "Give funding, interests, protocol, registration and access to data."),
    ("19", "Patient involvement", "Say how patients or the public took part, if at all."),
    ("20", "Flow of participants", "Add a table of their characteristics, by class."),
    ("21", "People in each analysis", ""),
    ("22", "The final model", "Fit one with adbench fit, and say how others can obtain it."),
    ("23", "Performance", "Say which measures you chose before seeing the results."),
    ("24", "Model updating", "Report any recalibration of your own."),
    ("25–27", "Discussion", "Interpret the results, their limits, and what use would demand."),
)


def checklist(results: Results) -> Table:
    known = _of_the_data(results) | _of_the_analysis(results)
    rows = [
        [Cell(f"{number}. {topic}"), Cell(" ".join(known.get(number, []))), Cell(to_add)]
        for number, topic, to_add in TOPICS
    ]
    header = ["Item", "What this run documents", "What the authors must add"]
    return Table(CAPTION, header, rows, notes=[NOTE])


def _of_the_data(results: Results) -> dict[str, list[str]]:
    records = results.run.datasets
    people = [methods_text.participants(name, results) for name in records]
    tasks = dict.fromkeys("/".join(board.task) for board in results.boards)
    excluded = sum(sum(record.exclusions.values()) for record in records.values())
    gaps = sum(len(next(iter(record.missing.values()), {})) for record in records.values())
    gapped = counted(gaps, "feature")
    separate = any(
        methods_text.separate_test_set(labels) is not None
        for labels in results.cohort_labels.values()
    )
    return {
        "5": [
            f"{wording.cohort(name, record.synthetic)}: {record.credit or 'no credit is recorded.'}"
            for name, record in records.items()
        ],
        "6": people,
        "7": [
            *(r.preparation for r in records.values() if r.preparation),
            *terms.preprocessing(results),
        ],
        "8": [f"The classes are {listed(tasks)}."] if tasks else [],
        "9": [*terms.inputs(results), "run.json lists the features, and why others were unused."],
        "10": ["The intervals show how precise this many people make each score."],
        "11": [f"The report gives the gaps in {gapped} by class."] if gaps else [],
        "16": [
            "The test set is a separate cohort."
            if separate
            else "Training and test sets come from one cohort, so this is internal validation."
        ],
        "20": [
            f"The cohort flow accounts for {counted(excluded, 'excluded sample')}."
            if excluded
            else "adbench excluded no sample."
        ],
        "21": ["leaderboard.csv and clinical.csv give the number of people behind every score."],
    }


def _of_the_analysis(results: Results) -> dict[str, list[str]]:
    metrics = listed(map(wording.noun, results.scorer.metrics.values()))
    covariates = methods_text.subgroup_covariates(results)
    return {
        "12": [*methods_text.design(results), "The methods text describes the statistics."],
        "13": [
            "adbench resamples no class, though a method may weight them. The calibration "
            "intercept shows any resulting shift in risk."
        ],
        "14": [
            f"The ranking score is given by {listed(covariates)}."
            if covariates
            else "No covariate had groups large enough to score."
        ],
        "15": ["Every method gives class probabilities.", *terms.decisions(results)],
        "18": ["The report gives the command, the software's versions and the data's hash."],
        "22": ["The run evaluates methods over many fits, and keeps no single model."],
        "23": [
            f"With {LEVEL} intervals: {metrics}. For classes that are large enough: sensitivity, "
            "sensitivity at 90% specificity, calibration slope and intercept, and net benefit."
        ],
        "24": ["adbench recalibrates no model."],
    }
