"""Turns results into text: JUnit XML, JSON, HTML, CSV and Markdown. It starts no process."""
