hslm_layer(diagnose study peak)
