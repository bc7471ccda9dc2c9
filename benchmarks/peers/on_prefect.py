import os
import sys

from prefect import flow
from work import mark


@flow
def job():
    return mark()


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        job.serve(name="job", cron=os.environ["SCHEDULE"], limit=4)
    elif sys.argv[1] == "burst":
        from prefect.deployments import run_deployment

        for _ in range(int(sys.argv[2])):
            run_deployment("job/job", timeout=0)
    else:
        job()
