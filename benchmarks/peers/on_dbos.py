import os
import sys
import threading

from dbos import DBOS
from work import mark

DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.sqlite"})


@DBOS.workflow()
def job(at=None, context=None):
    return mark()


DBOS.launch()
if sys.argv[1] == "serve":
    DBOS.apply_schedules([{"schedule_name": "job", "workflow_fn": job, "schedule": os.environ["SCHEDULE"]}])
    threading.Event().wait()
job()
DBOS.destroy()
