"""The services behind `api`, one for each job of the page."""
