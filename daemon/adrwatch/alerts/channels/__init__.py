"""Alert delivery channels. `base.py` defines their interface."""
