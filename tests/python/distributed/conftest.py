import sys

import numpy as np
import pytest
from launchers import JOBS, output_of


@pytest.fixture(scope="session")
def one_process(tmp_path_factory):
    """The weights after ordinary batch norm and an ordinary Trainer have seen the whole batches."""
    folder = tmp_path_factory.mktemp("alone")
    output_of([sys.executable, JOBS / "training_job.py", folder, "cpu", "plain"])
    return dict(np.load(folder / "plain-0.npz"))
