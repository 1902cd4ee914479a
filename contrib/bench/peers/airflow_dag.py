"""Airflow at its best: the provider's operator at its defaults, and retried with no delay."""

import os
from datetime import datetime, timedelta

from airflow.providers.databricks.operators.databricks import DatabricksRunNowOperator
from airflow.sdk import DAG

with DAG("orders", schedule="@once", start_date=datetime(2020, 1, 1), is_paused_upon_creation=False):
    DatabricksRunNowOperator(
        task_id="stream", job_id=os.environ["JOB_ID"], retries=int(os.environ["RETRIES"]), retry_delay=timedelta(0)
    )
