"""Learning problems that know their own constants."""
