"""The programs that race.

An entrant is a function of (problem, tolerance, clock). It does its work in `for _ in clock:`,
input checks and conversions included, and returns what the workload's referee scores. It imports
its library when it is called, since each library lives in one environment only.
"""
