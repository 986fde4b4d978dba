"""Write a result: file formats, pictures and the report."""
