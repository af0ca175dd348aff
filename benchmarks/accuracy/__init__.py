"""False alarms and caught faults, beside Evidently, NannyML and LightGBM."""
