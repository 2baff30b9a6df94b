from django.contrib.auth.models import Permission, User
from django.test import Client

ADMIN_ROOT = "/admin/shopsearch/"


def create_staff_client(*codenames, **client_options):
    """Return a client logged in as a new staff user with only the permissions `codenames`."""
    user = User.objects.create_user(f"staff{User.objects.count()}", is_staff=True)
    permissions = Permission.objects.filter(
        content_type__app_label="shopsearch", codename__in=codenames
    )
    assert len(permissions) == len(codenames)
    user.user_permissions.set(permissions)
    client = Client(**client_options)
    client.force_login(user)
    return client
