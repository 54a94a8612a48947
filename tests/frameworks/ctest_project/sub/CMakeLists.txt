shell(twice "false")
