"""The databases that memory is kept in. `base.py` says what each must do."""
