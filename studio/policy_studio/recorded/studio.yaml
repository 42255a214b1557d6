system:
  name: rental-desk
