"""The page of one evaluation. A section is a function in SECTIONS, which returns None if it has nothing to say."""

from __future__ import annotations

from dataclasses import astuple

from fixedvq.design import Design
from fixedvq.evaluation.result import Evaluation
from fixedvq.report import counts, operating_point, plots
from fixedvq.report.budget import damage, decibels, error_budget
from fixedvq.report.intervals import difference_card, in_brackets, percent, rate_card, with_span
from fixedvq.report.page import Block, Cell, Headline, Headlines, Notes, Page, Section, Table

FIXED, FLOAT, SCORING_ALONE = "fixed point", "float", "float-trained, integer scoring"
SYNTHETIC = (
    "These voices are synthetic. They show the whole job, but their error rates say nothing about real speech. "
    "The EER is of half-second tests, and the decisions are of the same trials with more speech."
)
CANNOT_TELL = "These trials cannot tell the two apart."
MOST_WARNINGS = 100


def evaluation_page(evaluation: Evaluation) -> Page:
    corpus, targets = evaluation.corpus, int(evaluation.corpus.trial_target.sum())
    subtitle = (
        f"Trainer `{evaluation.design.training.trainer}`, {len(corpus.speakers):,} enrolled speakers, "
        f"{targets:,} target and {len(corpus.trial_target) - targets:,} impostor trials."
    )
    sections = [section for make in SECTIONS if (section := make(evaluation))]
    return Page(f"Fixed-point speaker verification on {evaluation.name}", sections, subtitle)


def verdict(evaluation: Evaluation) -> list[str]:
    """The answer in a few sentences, after any `damage`: the decisions, then the EER."""
    decided = [operating_point.verdict(evaluation.decisions)] if evaluation.decisions else []
    mixture = " with a mixture trained on this corpus" * bool(decided and not evaluation.background_given)
    rate, loss = f"The integer verifier's EER{mixture} is {percent(evaluation.fixed.eer)}", evaluation.fixed.loss
    if not (loss and evaluation.comparison):
        return [*decided, f"{rate} {in_brackets(evaluation.fixed.eer)}. The float reference was not run."]
    if loss.low > 0:
        finding = "Fixed point is worse on these speakers."
    elif evaluation.damaged:
        finding = "Its models were trained in the same arithmetic, which can hide the damage."
    else:
        finding = "Fixed point is better on these speakers." if loss.high < 0 else CANNOT_TELL
    return [
        *decided,
        f"{rate}, against {percent(evaluation.comparison.reference.eer)} in float: "
        f"{100 * loss.value:+z.2f} points {in_brackets(loss, '+')}. {finding}",
    ]


def answer(evaluation: Evaluation) -> Section:
    fixed, sample = evaluation.fixed, evaluation.sample
    cards = operating_point.cards(evaluation.decisions.operating) if evaluation.decisions else []
    cards.append(rate_card("EER", fixed.eer))
    if evaluation.damaged and evaluation.comparison:
        snr_db = decibels(evaluation.comparison.snr_db("frame ratios"))
        cards.insert(0, Headline("Frames' ratios", f"{snr_db} dB", "SNR against float"))
        cards.insert(1, rate_card("EER, float-trained", evaluation.comparison.scoring_alone.eer))
    if fixed.loss:
        cards.append(difference_card("EER minus float's", fixed.loss))
    frame = sample.frame.frontend.counts + sample.frame.scoring.counts
    cards.append(Headline("Verifying", f"{frame.total:,}", "operations a frame"))
    training = f"operations, on {sample.training.size.frames:,} frames"
    cards.append(Headline("Enrolling", f"{sample.training.whole.counts.total / 1e6:,.1f} M", training))
    blocks: list[Block] = [Notes([each.replace("`", "")], warning=True) for each in damage(evaluation)]
    blocks += [Headlines(cards), *verdict(evaluation)]
    notes = [SYNTHETIC] * evaluation.synthetic + list(evaluation.warnings[:MOST_WARNINGS])
    if (more := len(evaluation.warnings) - MOST_WARNINGS) > 0:
        notes.append(f"{more:,} more warnings are in result.json.")
    return Section("The answer", [*blocks, Notes(notes, warning=True)] if notes else blocks)


def decisions(evaluation: Evaluation) -> Section | None:
    return operating_point.section(evaluation.decisions) if evaluation.decisions else None


def error_rates(evaluation: Evaluation) -> Section:
    comparison, seeds, target = evaluation.comparison, evaluation.seeds, evaluation.corpus.trial_target
    systems = {FIXED: evaluation.fixed}
    if comparison:
        systems |= {FLOAT: comparison.reference, SCORING_ALONE: comparison.scoring_alone}
    scores = {name: each.scores[0] for name, each in systems.items()}
    rows: list[list[Cell]] = [
        [name, with_span(each.eer), with_span(each.loss, "+") if each.loss else None, f"{each.min_dcf:.3f}"]
        for name, each in systems.items()
    ]
    basis = (
        f"Means over training seeds {seeds[0]} to {seeds[-1]}; the pictures show the first."
        if len(seeds) > 1
        else f"One training seed ({seeds[0]}). The seed can move EER more than a word length does: see `--seeds`."
    )
    caption = "DET curves of the frames' mean ratio, whose EER lies on the diagonal"
    caption += ", and of the decision, with the point that its threshold chooses." if evaluation.decisions else "."
    return Section(
        "Equal error rate",
        [
            plots.det_figure(caption, scores, target, evaluation.decisions),
            plots.histogram_figure("Scores of the integer verifier.", scores[FIXED], scores.get(FLOAT), target),
            Table(["system", "EER, %", "minus float, points", "minDCF"], rows),
            f"{basis} Intervals are 95% and resample speakers. minDCF takes a target prior of 0.01. "
            f"Tests with too little speech to score, which count as rejects: {len(evaluation.tests_without_speech):,} "
            f"of {len(evaluation.corpus.tests):,}.",
        ],
    )


def error_by_stage(evaluation: Evaluation) -> Section | None:
    if not evaluation.comparison:
        return None
    frames, speech, differing = astuple(evaluation.comparison.silence)
    rows: list[list[Cell]] = [
        [each.stage, decibels(each.snr_db), f"{each.rms:.4f}", f"{each.largest:.3f}", each.unit]
        for each in evaluation.comparison.stages
    ]
    return Section(
        "Error by stage",
        [
            "Each row includes the error of the stages before it. The first four compare the speech frames of a sample "
            "of the tests, with the float-trained scaling and models quantised. The scores cover every trial; the last "
            "row also holds whatever made the two trainings settle on different clusters.",
            Table(["signal", "SNR, dB", "RMS error", "largest error", "unit"], rows),
            f"Silence removal kept {speech:,} of {frames:,} frames. "
            f"It differs from float on {differing:,} ({100 * differing / frames:.3f}%).",
        ],
    )


def operations(evaluation: Evaluation) -> Section:
    sample, training = evaluation.sample, evaluation.sample.training
    return Section(
        "Operations",
        [
            f"Counted from the kernels as they ran, for the first enrolled speaker ({sample.speaker}). These are "
            "operations, not instructions or cycles. Table 3 is from Singh et al., Vector Quantization Techniques for "
            "GMM Based Speaker Verification.",
            counts.training_table(training),
            *([Notes(training.differences)] if training.differences else []),
            counts.frame_table(sample.frame),
            counts.stage_table("A whole training, by stage", {"training": training.whole}, folded=True),
        ],
    )


def ranges(evaluation: Evaluation) -> Section:
    sample = evaluation.sample
    rows: list[list[Cell]] = [
        [each.name, str(each.word), each.word.bits, each.bits_used, *astuple(each.seen)] for each in sample.signals
    ]
    return Section(
        "Ranges and overflows",
        [
            f"Seen in a sample: the first speaker's enrolment, and the start of {sample.tests} tests. Extremes are in "
            "integer steps. From `windowed` to `spectrum`, a frame's values share one exponent. An overflow is a value "
            "that saturated or wrapped.",
            Table(["signal", "format", "bits", "bits used", "lowest", "highest", "values", "overflows"], rows),
        ],
    )


def code_vectors(evaluation: Evaluation) -> Section | None:
    if not (evaluation.comparison and evaluation.comparison.projection):
        return None
    frames = "background's" if evaluation.corpus.background else "enrolments'"
    caption = f"The density of the {frames} frames, with the means of the background's model and of one speaker's."
    return Section("Frames and code vectors", [plots.projection_figure(caption, evaluation.comparison.projection)])


def settings(evaluation: Evaluation) -> Section:
    chosen, paper = evaluation.design.settings(), Design().settings()
    changed = ", ".join(f"`{key} = {value}`" for key, value in chosen.items() if value != paper[key])
    rows = [[key, None if value is None else str(value)] for key, value in chosen.items()]
    return Section(
        "Design",
        [
            f"The `paper` design, with {changed}." if changed else "The `paper` design, unchanged.",
            Table(["setting", "value"], rows, "Every setting", folded=True),
        ],
    )


SECTIONS = (answer, decisions, error_rates, error_budget, error_by_stage, operations, ranges, code_vectors, settings)
