"""Every address. They hold random keys, never a patient's details."""

from django.urls import include, path

from genunet.workstation import responses

PARTS = ("access", "patients", "intake", "viewer", "followup", "reports")

urlpatterns = [path("", include(f"genunet.workstation.{part}.urls")) for part in PARTS]

handler400 = responses.malformed
handler404 = responses.not_found
handler500 = responses.failed
