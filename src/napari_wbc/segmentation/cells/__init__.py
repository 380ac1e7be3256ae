"""From coloured pixels to cells: nuclei, cytoplasm, red cells, their labels and measurements."""
