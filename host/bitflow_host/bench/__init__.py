"""Measuring the firmware. docs/performance.md gives the method."""
