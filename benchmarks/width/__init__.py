"""Every public function, estimator, expectation and command, on tables of many shapes."""
