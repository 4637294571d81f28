import bitflow_server

bitflow_server.serve()
