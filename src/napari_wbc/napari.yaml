name: napari-wbc
display_name: napari-wbc
categories: [Acquisition, Segmentation, Measurement]
contributions:
  commands:
    - id: napari-wbc.dock
      title: Open the blood-smear dock
      python_name: napari_wbc.gui.dock:Dock
    - id: napari-wbc.sample_field
      title: Render a simulated field
      python_name: napari_wbc.gui.samples:field
    - id: napari-wbc.sample_stack
      title: Render a stack of simulated fields
      python_name: napari_wbc.gui.samples:stack
  widgets:
    - command: napari-wbc.dock
      display_name: Blood smear
  sample_data:
    - key: simulated_field
      display_name: Simulated smear
      command: napari-wbc.sample_field
    - key: simulated_stack
      display_name: Simulated smear, a field for each white-cell type
      command: napari-wbc.sample_stack
