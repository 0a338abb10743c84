"""Figures that were computed elsewhere. Their name may say which are better: `val_loss`, `RMSE`, `top1_acc`."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fastmetrics.metrics.catalog import BY_NAME
from fastmetrics.metrics.metric import Metric

# Each name is written in lower case, and without separators.
HIGHER = """
    acc accuracy accuracies bacc balacc auc auroc aucroc aucpr aupr prauc pauc gauc ap map averageprecision fscore
    fmeasure f2 dice dsc jaccard iou miou panopticquality matthews qwk cindex concordance hits hitrate successrate
    winrate pass exactmatch em mrr dcg ndcg r2 rsquared explainedvariance corr correlation pearson pearsonr spearman
    spearmanr kendall kendalltau ari nmi ami silhouette bleu sacrebleu rouge rougel rougelsum meteor chrf cider
    bertscore comet psnr ssim msssim snr sdr pesq stoi inceptionscore likelihood loglik elbo reward throughput
    truepositiverate truenegativerate positivepredictivevalue negativepredictivevalue
"""
LOWER = """
    loss losses logloss mlogloss diceloss iouloss nll nlpd crossentropy xent ce bce kl kld divergence deviance
    perplexity ppl bpc bpb bitsperbyte bitspercharacter bitsperdim error errors err merror misclassification mse rmse
    nrmse msle rmsle mae medae mape smape wmape mase crps wer cer ter der ece mce fdr falsepositiverate
    falsenegativerate falsediscoveryrate fid kid lpips hausdorff hausdorffdistance hd95 editdistance aic bic regret
    latency runtime
"""
HARMLESS = """
    train training val valid validation dev test eval holdout oof cv fold split set best final last epoch mean avg
    average median overall total macro micro weighted balanced samples binary multiclass ovr ovo norm normalized top k
    score scores value metric rate index coef coefficient measure percent percentage pct db ms s
"""
"""They may follow a name and leave its direction alone. Before a name, any word may stand but those below."""
CHANGING = """
    neg negative negated minus inv inverse inverted reciprocal non not no one delta diff difference change gap drop gain
    increase decrease reduction improvement degradation δ std sd stdev stddev se sem var variance rank ci to in of vs
"""
NEGATIONS = ("neg", "negative", "negated")
LIKELIHOODS = ("likelihood", "loglik", "elbo")


@dataclass(frozen=True)
class GivenFigure(Metric):
    """A figure of which only the direction is known."""

    better: str = "higher"


def figure_named(name: str) -> Metric | None:
    """`None` unless the name has one plain direction."""
    text = unicodedata.normalize("NFKC", name)
    if re.search(r"(^|[(_])\s*(1|100)?\s*[-−]", text):  # as in 1-AUC
        return None
    words = _words_of(text)
    where = words.index("at") if "at" in words else len(words)  # as in TPR at 1% FPR
    terms = list(_terms_of(words[:where]))
    figures = [term for term in terms if term in _figures()]
    if not figures or len({_figures()[term] for term in figures}) > 1:
        return None

    first = terms.index(figures[0])
    after = [term for term in terms[first:] if term not in figures and not term.isdigit()]
    changes = [term for term in terms[:first] if term in CHANGING.split()]
    if not set(after) <= set(HARMLESS.split()):
        return None
    figure = _figures()[figures[0]]
    if not changes:
        return replace(figure, spelling=name)
    # A loss is negated to make a score, as scikit-learn does, and a likelihood to make a loss. In "negative recall",
    # the word names a class.
    is_negated = len(changes) == 1 and changes[0] in NEGATIONS
    if is_negated and (figure.better == "lower" or figures[0] in LIKELIHOODS):
        return GivenFigure("higher" if figure.better == "lower" else "lower", spelling=name)
    return None


def _words_of(text: str) -> list[str]:
    """Parted at separators, digits and capitals: top1ValAcc has four."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=Δ)", " ", text.replace("@", " at "))
    return re.findall(r"\d+|[^\W\d_]+", spaced.lower())


def _terms_of(words: list[str]) -> Iterator[str]:
    """The words, with the longest run that spells a known term joined into one."""
    known = {*_figures(), *HARMLESS.split()}
    longest = max(map(len, known))
    start = 0
    while start < len(words):
        stops = range(min(len(words), start + longest), start, -1)
        stop = next((stop for stop in stops if "".join(words[start:stop]) in known), start + 1)
        yield "".join(words[start:stop])
        start = stop


@functools.cache
def _figures() -> dict[str, Metric]:
    """Our own metrics, and the usual ones of other fields."""
    own = {
        name.replace("_", ""): GivenFigure(kind.better) if kind.ideal is None else kind()
        for name, kind in BY_NAME.items()
    }
    higher, lower = GivenFigure("higher"), GivenFigure("lower")
    return dict.fromkeys(HIGHER.split(), higher) | dict.fromkeys(LOWER.split(), lower) | own
