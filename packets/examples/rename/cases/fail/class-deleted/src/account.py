Account = dict
