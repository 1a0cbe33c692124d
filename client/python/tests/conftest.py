pytest_plugins = ["gateway_fixtures"]
