"""Serves three shops, runs the job once for each simulated week, and leaves the report in a folder."""

import argparse
import shutil
import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import shops
from stock import FIRST_DAY, SHOPS

import elog
from elog.jobs import run_job

HERE = Path(__file__).parent


def prepare(folder, addresses):
    shutil.copytree(HERE / "wrappers", folder / "wrappers", dirs_exist_ok=True)
    job = (HERE / "job.toml").read_text(encoding="utf-8")
    for shop, address in addresses.items():
        job = job.replace(f"http://{shop}.example", address)
    (folder / "job.toml").write_text(job, encoding="utf-8")
    (sample := folder / "bytebarn.html").write_text(shops.bytebarn(FIRST_DAY), encoding="utf-8")
    elog.learn_companion(folder / "wrappers/bytebarn.elog", [sample], base_url=addresses["bytebarn"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("--weeks", type=int, nargs="+", default=range(8), help="those to run, counted from 0")
    options = parser.parse_args()
    folder = options.folder
    if folder.exists() and any(folder.iterdir()):
        parser.error(f"{folder} is not empty")
    with ExitStack() as servers:
        prepare(folder, {shop: servers.enter_context(shops.serving(getattr(shops, shop))) for shop in SHOPS})
        for week in options.weeks:
            day = FIRST_DAY + timedelta(weeks=week)
            (folder / "today.csv").write_text(f"day\n{day}\n", encoding="utf-8")
            run = run_job(folder / "job.toml")
            notes = [f"{tally.source} recovered from a new layout" for tally in run.sources if tally.recovered]
            print(
                f"{day}: {run.count('success')} of 3 shops read",
                *(stage.message for stage in run.stages),
                *notes,
                sep="; ",
                flush=True,
            )
            if run.count("success") < 3 or not all(stage.succeeded for stage in run.stages):
                sys.exit(f"`elog job status {folder / 'job.toml'}` says what went wrong")
    print(f"the report is {folder / 'report.html'}")


if __name__ == "__main__":
    main()
