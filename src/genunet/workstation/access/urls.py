from django.urls import path

from genunet.workstation.access import entry, trail, users

urlpatterns = [
    path("sign-in", entry.sign_in, name="sign-in"),
    path("sign-out", entry.sign_out, name="sign-out"),
    path("welcome", entry.welcome, name="welcome"),
    path("welcome/password", entry.choose_password, name="choose-password"),
    path("account", entry.account, name="account"),
    path("users", users.users, name="users"),
    path("users/<int:user_id>", users.user, name="user"),
    path("users/<int:user_id>/link", users.new_link, name="user-link"),
    path("users/<int:user_id>/deactivate", users.deactivate, name="user-deactivate"),
    path("audit", trail.trail, name="audit"),
]
