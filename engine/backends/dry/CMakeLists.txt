kiln_add_folders(.)
