import gc
import weakref
from contextlib import nullcontext

import pytest
import tiny

from interfaces.jobs.retraining import TrainingJob, TrainingJobs
from interfaces.jobs.scoring import BatchJobs
from moderation import TactfulError
from moderation.batches.store import BatchStore
from moderation.scoring.state_cache import RecentStates
from moderation.tables.reading import read_table
from moderation.tables.table import Spool, Table
from training.corpora.dataset import to_dataset
from training.retrain.run import Plan


def trained(moderator, dataset):
    job = TrainingJob(moderator, dataset, Plan("mr"), nullcontext(RecentStates()))
    job.wait()
    return job


@pytest.fixture
def dataset(tmp_path):
    return to_dataset(read_table(tiny.write_labelled(tmp_path / "in.csv")), 0, 1, ())


def test_a_better_model_goes_into_use(own, dataset):
    assert trained(own, dataset).result.name == own.refresh().route("mr").card.name == "mr-1"


def test_a_model_judged_worse_stays_out_of_use_until_someone_insists(own, dataset, judged_worse):
    result = trained(own, dataset).result
    assert (result.outcome.verdict.finding, result.name, own.refresh().own) == ("worse", None, [])
    result.keep(own.store)
    assert own.refresh().route("mr").card.name == "mr-1"


def test_only_the_latest_verdicts_are_held(own, dataset):
    jobs, ids, first = TrainingJobs(), [], None
    for _ in range(7):
        jobs.add(job := trained(own, dataset), replaces="")
        ids.append(job.id)
        first = first or weakref.ref(job.result)
    gc.collect()
    assert first() is None
    assert [job.id for job in jobs.all()] == ids[2:]
    jobs.add(trained(own, dataset), replaces=ids[-1])
    with pytest.raises(TactfulError, match="no longer kept"):
        jobs.result(ids[-1])


def test_a_batch_has_one_state_and_its_finished_job_is_let_go(own):
    batches = BatchStore()
    batch = batches.add("Posts", Table(("text",), Spool([["you idiot"]])), 0, "en", own.store)
    jobs = BatchJobs(own, batches)
    assert (jobs.state(batch).phase, jobs.state(batch).waiting) == ("paused", 1)
    with jobs._turn:  # As if another batch were being scored.
        jobs.start(batch)
        assert jobs.state(batch).phase == "running"
        job = weakref.ref(jobs.state(batch).job)
    job().wait()
    assert (jobs.state(batch).phase, jobs.state(batch).waiting) == ("done", 0)
    gc.collect()
    assert job() is None
