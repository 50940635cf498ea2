"""DICOM: headers, series and studies. Only `series` may be imported before DICOM is found."""
