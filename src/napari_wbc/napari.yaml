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
    - id: napari-wbc.sample_bccd
      title: Fetch real fields from the BCCD data set
      python_name: napari_wbc.gui.samples:real_fields
    - id: napari-wbc.get_reader
      title: Open an image with its labels
      python_name: napari_wbc.gui.files.contributions:get_reader
    - id: napari-wbc.write_ome_tiff
      title: Save the image and labels, OME-TIFF
      python_name: napari_wbc.gui.files.contributions:write_ome_tiff
    - id: napari-wbc.write_geojson
      title: Save the cells for QuPath
      python_name: napari_wbc.gui.files.contributions:write_geojson
    - id: napari-wbc.write_csv
      title: Save the table of cells
      python_name: napari_wbc.gui.files.contributions:write_csv
    - id: napari-wbc.write_overlay
      title: Save the picture with outlines
      python_name: napari_wbc.gui.files.contributions:write_overlay
  readers:
    - command: napari-wbc.get_reader
      filename_patterns: ["*.ome.tif", "*.ome.tiff"]
      accepts_directories: false
  writers:
    - command: napari-wbc.write_ome_tiff
      display_name: image and labels, OME-TIFF
      layer_types: [image, labels+, points*]
      filename_extensions: [.ome.tif, .ome.tiff]
    - command: napari-wbc.write_geojson
      display_name: cells for QuPath
      layer_types: [image, labels+, points*]
      filename_extensions: [.geojson]
    - command: napari-wbc.write_csv
      display_name: table of cells
      layer_types: [image, labels+, points*]
      filename_extensions: [.csv]
    - command: napari-wbc.write_overlay
      display_name: picture with outlines
      layer_types: [image, labels+, points*]
      filename_extensions: [.png]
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
    - key: bccd
      display_name: Real fields from BCCD (a small download)
      command: napari-wbc.sample_bccd
