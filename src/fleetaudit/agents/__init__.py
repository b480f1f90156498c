"""What each role is asked, which tools it has, and what it must answer."""
