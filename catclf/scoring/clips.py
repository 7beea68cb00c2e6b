"""One answer for a whole clip, as for a photo."""

from catclf.frames.clips import Clip
from catclf.images.picture import Picture
from catclf.maths.metrics import THRESHOLD
from catclf.scoring import evidence
from catclf.scoring.sampling import PictureScorer, Sampler, ScoredPicture
from catclf.scoring.stages import Score


def score_media(
    media: Picture | Clip, scorer: PictureScorer, threshold: float = THRESHOLD
) -> ScoredPicture:
    """A photo's score; or that of a clip's best stretch, with its best frame.

    `threshold` only decides whether a damaged clip has an answer.
    """
    if isinstance(media, Picture):
        return ScoredPicture(scorer.score(media), media)

    scores: list[Score] = []
    weights: list[float] = []  # of all the frames that share each score
    best: ScoredPicture | None = None
    for seen in Sampler(scorer, media.damage).scored_frames(media.batches()):
        if best is None or seen.z > best.score.z:
            best = seen.scored
        if not scores or scores[-1] is not seen.scored.score:
            scores.append(seen.scored.score)
            weights.append(0.0)
        weights[-1] += evidence.weight(seen.frame.duration)
    assert best is not None  # a clip with no frame has raised an ImageError

    z, stretch = evidence.best_stretch(weights, [score.z for score in scores])
    answer = max(scores[stretch], key=lambda score: score.z)._replace(z=z)
    media.damage.judge(media.name, saw_cat=answer.probability >= threshold)
    return ScoredPicture(answer, best.picture)
