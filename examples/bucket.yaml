# A bucket on Linode Object Storage, and a key to it in the Secret default/logs-bucket.
#   slipway --sandbox apply -f examples/bucket.yaml --wait
# docs/buckets.md has the classes for any other S3 service.
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClass
metadata:
  name: linode
driverName: objectstorage.cosi.linode.com
# Deleting the claim deletes the bucket, and asks first if there are objects in it. Retain keeps it.
deletionPolicy: Delete
parameters:
  cosi.linode.com/v1/region: us-ord
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketAccessClass
metadata:
  name: linode-read-write
driverName: objectstorage.cosi.linode.com
authenticationType: Key
parameters:
  cosi.linode.com/v1/permissions: read_write
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClaim
metadata:
  name: logs
spec:
  bucketClassName: linode
  protocols: [S3]
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketAccess
metadata:
  name: logs-writer
spec:
  bucketClaimName: logs
  bucketAccessClassName: linode-read-write
  credentialsSecretName: logs-bucket
