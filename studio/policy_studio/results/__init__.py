"""The frozen values that the runner, the judge, the store and the evidence share."""
