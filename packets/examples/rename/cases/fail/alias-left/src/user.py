from account import Account as User
