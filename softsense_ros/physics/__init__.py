"""State estimators for any robot whose equations are written in CasADi."""
