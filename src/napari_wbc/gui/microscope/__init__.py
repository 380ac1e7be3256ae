"""The panels for the microscope: source, set-up, scan and simulator."""
