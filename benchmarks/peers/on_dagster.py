import os

import dagster
from work import mark


@dagster.op
def step():
    return mark()


# A run has a process of its own already; the default executor would start a second one for the step.
@dagster.job(executor_def=dagster.in_process_executor)
def job():
    step()


@dagster.schedule(
    job=job, cron_schedule=os.environ["SCHEDULE"], default_status=dagster.DefaultScheduleStatus.RUNNING
)
def on_time():
    return [dagster.RunRequest(run_key=str(number)) for number in range(int(os.environ["BURST"]))]


definitions = dagster.Definitions(jobs=[job], schedules=[on_time])
