"""The XGBoost track's policy: boosted trees, read and played without XGBoost."""
