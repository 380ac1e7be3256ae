"""Images and stacks as a viewer holds them: opened, segmented plane by plane, and painted on."""
