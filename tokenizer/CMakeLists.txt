hslm_layer(tokenizer base)
