"""Every address. They hold random keys, never a patient's details."""

from django.urls import include, path

PARTS = ("access", "patients", "intake", "viewer", "followup", "reports")

urlpatterns = [path("", include(f"genunet.workstation.{part}.urls")) for part in PARTS]
